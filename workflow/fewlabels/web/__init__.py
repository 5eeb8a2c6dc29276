"""The labelling page: a Flask application over a `LabellingJob`."""
