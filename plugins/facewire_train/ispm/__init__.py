"""Building an Integrated Shape and Pose Model, and the baselines that it is measured against."""
