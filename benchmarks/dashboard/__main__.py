"""python -m benchmarks.dashboard [--only PART]

screen, viewers, open   The page in Chromium; see page.py.
search                  Listing and searching thousands of runs; see search.py.
requests                Every HTTP route, MCP tool and command; see requests.py.
"""

import argparse

from benchmarks.dashboard import page, requests, search

OF_THE_PAGE = ("screen", "viewers", "open")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=[*OF_THE_PAGE, "search", "requests"])
    only = parser.parse_args().only
    if only is None or only in OF_THE_PAGE:
        page.measure([only] if only else OF_THE_PAGE)
    for size in (500, 5000) if only in (None, "search") else ():
        search.measure(size)
    if only in (None, "requests"):
        requests.measure()


if __name__ == "__main__":
    main()
