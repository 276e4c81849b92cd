"""Episodes, and one reader per file format. Data only: nothing here touches a task."""
