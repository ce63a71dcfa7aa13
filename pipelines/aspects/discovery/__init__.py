"""Finds the topics of a corpus, and seeds for each, with no labelled data. docs/topics.md describes the method.

Unless a comment says otherwise, this package's constants were chosen together: with benchmarks.topic_discovery on
half of the labelled sentences, and by reading the topics found in the apps, clothing, airline and takeaway corpora.
"""
