"""Suites: the shipped ones, as folders of data, and the reader of any."""
