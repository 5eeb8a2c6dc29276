"""The replication of Xu et al. 2003, and the examples of Joachims 2015."""
