//! A scripted model, a scripted agent and scratch owners, for tests, the demo and benchmarks.
