import fastmr as mr

job = mr.Job(mr.Columns(key="item", value="amount"), num_reducers=0)
