"""Work on a Dask cluster. Dask itself is imported only when there is one."""
