"""The launch matrix: does a handler, as written in settings, reach its script at all?"""
