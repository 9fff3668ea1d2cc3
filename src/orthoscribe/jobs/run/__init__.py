"""Running a long job: batches, workers, the cluster, checkpoints and safe outputs."""
