"""Subjects that recur: find the rows that belong together, and recognise a subject's later rows."""
