"""The conformance suite of for, reduce and scan."""
