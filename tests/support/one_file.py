"""The smallest task, for tests of the loop: its requirement, its work and its honest audit."""

from tests.support.parts import checks, requirements, runs

A = requirements(r1="a.txt says one")
WRITES_A = runs("echo one > a.txt")
SEES_A = checks(r1=("a.txt", "one"))
