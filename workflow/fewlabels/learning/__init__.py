"""The learner that studies and labelling jobs share, its stopping rule and accuracy estimates."""
