"""How a run stores each stage: which parts it consists of, and the steps that build them.

Nothing here imports Beam. A runner wraps the steps in transforms only when there is work, so that
worker processes stay small and an idle run ends at once.
"""
