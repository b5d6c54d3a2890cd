"""What has become of a model since we built it, and so what a solver's word on it is worth. Nothing here solves."""
