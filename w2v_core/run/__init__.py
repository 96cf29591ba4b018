"""A run's life cycle: plan, launch, supervise, export, diagnose, release and report."""
