"""Finds what a site writes where there is no author, no text or no date.

The thresholds are rules of thumb. tests/pipelines/ingest/test_placeholders.py holds what they must find, and checks
that they find nothing in real corpora.
"""
