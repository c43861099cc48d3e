"""The L1 path at scale: against peers, against n, on two threads and on large real data."""
