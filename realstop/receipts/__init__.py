"""The log of judged stops. `record` and `state` are on the hook's path."""
