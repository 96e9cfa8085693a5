"""Labels DDSkel's data and scores its models, by running the pose estimator."""
