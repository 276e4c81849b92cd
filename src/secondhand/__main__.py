from secondhand.cli import main

raise SystemExit(main())
