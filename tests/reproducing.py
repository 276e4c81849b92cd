from pathlib import Path


def reproduced(command, paper, out):
    """Whether each claim holds. A second call must find all of its work done."""
    asked = "reproduce", paper, "--out", out, "--workers", 1, "--json"
    first = command(*asked).json
    assert all(Path(figure).read_bytes().startswith(b"\x89PNG") for figure in first["figures"])
    again = command(*asked)
    assert again.json["claims"] == first["claims"] and "Choosing" not in again.err
    return {claim["name"]: claim["holds"] for claim in first["claims"]}
