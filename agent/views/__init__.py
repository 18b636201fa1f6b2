"""A journal as people read it: the summary, the timeline, the report and ATIF."""
