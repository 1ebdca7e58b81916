"""The extraction job: planning, running shards in this process or on Ray, and reducing. Only this package uses Ray."""
