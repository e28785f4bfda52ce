"""The commented configuration that `draftpick init` writes. As it stands, it gives the defaults."""

TEMPLATE = """\
# draftpick's configuration. Every setting is optional; those in force here are the defaults.
version: 1.0.0

uct_config:
  enabled: true                # false: always pick the first preferred agent
  exploration_constant: 1.414  # higher tries the less-used agents more often
  minimum_attempts: 3          # tries that each agent gets in a task type before scores count
  neutral_prior: 0.5           # the success rate assumed for an agent with no outcomes
  decay_factor: 0.95           # an outcome's weight is multiplied by this each day; 1 keeps it whole
  pick_timeout: 3600           # seconds after which an open pick counts as unanswered
  quality_weight: 0            # 0 to 1: how much of a success's worth depends on its quality
  time_weight: 0               # score lost for each second of mean duration
  cost_weight: 0               # score lost for each unit of mean cost
  # drift_detection: true      # left out, it is on for the adaptive strategy only
  # max_in_flight: 4           # open picks for each agent; or by name: {architect: 1, "*": 4}

performance_tracking:
  # storage_path: stats/agents.json  # moves the statistics file out of the store's folder
  # retention_days: 90               # for a new store; an existing one holds its own
  selection_log: true
  log_task_text: false               # true: the selection log keeps 200 characters of each task
  # The statistics file's optional fields. There are also success_rate, average_cost and last_updated.
  metrics: [attempts, successes, failures, average_completion_time, average_quality_score]

task_classification:
  classification_method: keyword_matching  # or rule_based, or embedding_similarity

  # Your own task types replace the built-in ones: security, testing, architecture, implementation,
  # requirements, deployment, documentation and general. A type that lists no agents is open to all.
  # task_types:
  #   - type: billing
  #     keywords: [invoice, refund, credit card]
  #     preferred_agents: [accountant]
  #     capable_agents: [generalist]
  #     examples: [A customer was charged twice]  # for embedding_similarity
  #   - type: testing
  #     keywords: [test, coverage]

  # For rule_based. The first rule whose conditions all hold wins; if none does, keywords decide.
  # rules:
  #   - {type: testing, glob: "tests/**"}
  #   - {type: testing, regex: 'QA-\\d+'}
  #   - {type: testing, all: [login], any: [flaky, timeout], none: [production]}

  # For embedding_similarity, which needs: pip install "draftpick[embeddings]"
  # embedding_model: Xenova/all-MiniLM-L6-v2  # on the Hugging Face hub, or a folder
  # embedding_threshold: 0.22                 # a text less like every type than this is general
  # embedding_cache: .cache/draftpick         # left out, the user's cache folder
"""
