"""reproduce."""

from pathlib import Path

import tyro

import secondhand
from secondhand.cli import flags
from secondhand.cli.reply import Reply
from secondhand.cli.tables import table

_VERDICTS = {True: "holds", False: "fails", None: "cannot tell"}


def reproduce(
    paper: tyro.conf.Positional[str],
    quick: bool = False,
    out: Path | None = None,
    data: Path | None = None,
    ray: flags.Ray = None,
    workers: flags.Workers = None,
) -> Reply:
    """Run a paper's experiments and check its claims.

    Args:
        paper: Its short name, such as cab.
        quick: A smaller run, of about two minutes.
        out: The folder for figures and finished steps. Default: reproduced/PAPER.
        data: A folder of data sets, in place of bundled or generated ones.
    """
    result = secondhand.reproduce(**locals())
    claims = [
        [one.name, one.published or "", one.measured, _VERDICTS[one.holds]] for one in result.claims
    ]
    return Reply(
        result,
        [
            *(table(one.title, one.header, one.rows) for one in result.tables),
            table("Claims", ["claim", "published", "measured", ""], claims),
            *(f"Wrote {figure}" for figure in result.figures),
        ],
    )
