"""The squared-hinge S3VM of Piccialli, Schwiddessen and Sudoso: `l2s3vm`."""
