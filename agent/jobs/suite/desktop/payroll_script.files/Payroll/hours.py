"""Prints each person's regular and overtime hours for a month, as CSV.

Usage: python3 hours.py shifts/2025-09.csv
"""

import csv
import sys
from collections import defaultdict
from datetime import datetime

FULL_WEEK = 40


def paid_hours(shift):
    start = datetime.strptime(shift["start"], "%H:%M")
    end = datetime.strptime(shift["end"], "%H:%M")
    hours = abs((end - start).total_seconds()) / 3600
    return hours - 0.5 if hours >= 6 else hours


def week_of(shift):
    return datetime.strptime(shift["date"], "%Y-%m-%d").strftime("%U")


def main(path):
    weeks = defaultdict(lambda: defaultdict(float))
    with open(path, newline="") as file:
        for shift in csv.DictReader(file):
            weeks[shift["staff"]][week_of(shift)] += paid_hours(shift)
    print("staff,regular,overtime")
    for staff, hours in sorted(weeks.items()):
        regular = sum(min(week, FULL_WEEK) for week in hours.values())
        overtime = sum(hours.values()) - regular
        print(f"{staff},{regular:.2f},{overtime:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
