"""Who gave which label to which document: the events, their log, and the state they add up to."""
