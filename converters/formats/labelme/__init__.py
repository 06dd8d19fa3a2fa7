"""LabelMe's and X-AnyLabeling's JSON."""
