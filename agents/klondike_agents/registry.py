"""The agents that have names.

Each line names a class or a function that returns an agent for the table, and is imported only
when it is asked for. It is called with the options given to `load`, and with whichever of `draw`,
`passes`, `worry_back` and `split_runs` it has as parameters.
"""

AGENTS = {
    "random": "klondike_agents.baselines.uniform:Uniform",
    "greedy": "klondike_agents.baselines.greedy:greedy",
    "tactics": "klondike_agents.baselines.tactics:Tactics",
    "expert": "klondike_agents.baselines.expert:Expert",
    "ppo": "klondike_agents.learned.players:ppo",
    "value": "klondike_agents.learned.players:value",
    "lookahead": "klondike_agents.learned.players:lookahead",
}
LEARNED = ("ppo", "value", "lookahead")  # which play with shipped weights
EARLIER_RELEASES = ("0.1.0",)  # whose learned players are kept, for their option `release`
