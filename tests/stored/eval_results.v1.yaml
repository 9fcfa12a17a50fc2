- dataset:
    id: owner/news
    task_id: strict_f1
  value: 1.0
  notes: spaneval_format:1|spaneval:0.1.0|strategy:strict|matching:one_to_one|unit:characters
