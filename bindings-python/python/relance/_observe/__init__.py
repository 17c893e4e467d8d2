"""Events, statistics, logs and telemetry."""
