"""The experiments of Zhang, Liu and Wu (JMLR 17, 2016), through kqpath's public API."""
