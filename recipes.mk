# The commands that make every shipped weights file from nothing. docs/results.md has their cost.
#
#     make weights                             # all of them, in runs/weights/
#     make weights FILES=value-draw1           # one file, and those that it starts from
#
# Each file is the last weights of the run in the folder of the same name. After an interruption,
# the same command resumes. To ship a file, copy it to agents/klondike_agents/learned/shipped/.
#
# The weights depend on the number of cores and on interruptions, so you get networks of like
# strength, not the same numbers.

KLONDIKE ?= klondike

FILES = value-draw1 opinion-draw1 ppo-draw1 value-draw3 opinion-draw3 ppo-draw3 \
	value-draw1-whole-runs ppo-draw1-whole-runs value-draw3-whole-runs ppo-draw3-whole-runs \
	value-draw1-limited ppo-draw1-limited value-draw1-passes1 \
	value-draw3-limited opinion-draw3-limited ppo-draw3-limited

all: $(FILES:=.safetensors)

# Trains with the method $(1) and the options $(2), and keeps the result.
define train
$(KLONDIKE) train $(1) --out $(basename $@) --resume $(strip $(2))
cp $(basename $@)/last.safetensors $@
endef

set = $(addprefix --set ,$(1))

# TD learning from random weights, and TD learning that goes on from the first prerequisite.
td = $(call train,value,$(1) $(call set,games=512 batch_size=1024 $(2)))
td_on = $(call td,--start-from $< $(1),decay_share=1 $(2))

# Distillation into a policy that starts from the first prerequisite. The last one is the teacher.
distil = $(call train,ppo,--start-from $< --teacher $(lastword $^) $(1) \
	$(call set,algorithm=threaded distillation_share=1 epochs=1 value_weight=0.1 $(2)))

# A policy first clones the search of a value network. The same network then guides it further.
clone = $(call distil,$(1),games=512 batch_size=1024 learning_rate=0.005 $(2))
guide = $(call distil,$(1),games=512 batch_size=1024 $(2))

# Draw-3. Nearly every other network descends from base-draw3.

first-base-draw3.safetensors:
	$(call td,--draw 3 --steps 35000000,layers=5 learning_rate=0.008 decay_share=0.01)

base-draw3.safetensors: first-base-draw3.safetensors
	$(call td_on,--draw 3 --steps 44000000 --seed 1,learning_rate=0.006)

# These two leave the batch sizes open, so that they use a GPU if there is one.
opinion-draw3.safetensors: base-draw3.safetensors
	$(call train,value,--draw 3 --network wide --teacher $< --steps 170000000 \
		$(call set,learning_rate=0.004 distillation_share=0.13))

value-draw3.safetensors: base-draw3.safetensors opinion-draw3.safetensors
	$(call train,value,--draw 3 --start-from $< --teacher $(lastword $^) --steps 99000000 \
		$(call set,learning_rate=0.004 decay_share=1))

first-ppo-draw3.safetensors: value-draw3.safetensors
	$(call clone,--draw 3 --reward win --steps 5000000,layers=8)

ppo-draw3.safetensors: first-ppo-draw3.safetensors value-draw3.safetensors
	$(call guide,--draw 3 --reward win --steps 24000000,learning_rate=0.003)

# Draw-1

value-draw1.safetensors: base-draw3.safetensors
	$(call td_on,--draw 1 --steps 42000000 --seed 1,learning_rate=0.006)

first-opinion-draw1.safetensors:
	$(call td,--draw 1 --steps 44000000,layers=4 learning_rate=0.008)

opinion-draw1.safetensors: first-opinion-draw1.safetensors
	$(call td_on,--draw 1 --steps 14000000 --seed 1,layers=4 learning_rate=0.003)

first-ppo-draw1.safetensors: opinion-draw1.safetensors
	$(call train,ppo,--draw 1 --start-from $< --teacher $< --steps 3000000)

ppo-draw1.safetensors: first-ppo-draw1.safetensors value-draw1.safetensors
	$(call distil,--draw 1 --reward win --steps 4000000,layers=8 learning_rate=0.003)

# Whole runs

WHOLE_RUNS = --no-split-runs --no-worry-back

value-draw1-whole-runs.safetensors: value-draw1.safetensors
	$(call td_on,--draw 1 $(WHOLE_RUNS) --steps 16000000 --seed 1,learning_rate=0.003)

value-draw3-whole-runs.safetensors: value-draw3.safetensors
	$(call td_on,--draw 3 $(WHOLE_RUNS) --steps 30000000 --seed 1,learning_rate=0.003)

ppo-draw1-whole-runs.safetensors: ppo-draw1.safetensors value-draw1-whole-runs.safetensors
	$(call guide,--draw 1 $(WHOLE_RUNS) --reward win --steps 4000000,learning_rate=0.002)

ppo-draw3-whole-runs.safetensors: ppo-draw3.safetensors value-draw3-whole-runs.safetensors
	$(call guide,--draw 3 $(WHOLE_RUNS) --reward win --steps 8000000,learning_rate=0.002)

# Draw-3 with limited passes. The value networks learn three passes first, and then a mix of limits.

FIRST_VALUE_MIX_3 = --draw 3 --pass-mix 1,2,2,3,4,4,5,6,9
VALUE_MIX_3 = --draw 3 --pass-mix 1,2,2,2,3,3,4,5,6,9
POLICY_MIX_3 = --draw 3 --pass-mix 1,2,3,3,3,4,5,6 --reward vegas

first-value-draw3-passes3.safetensors: base-draw3.safetensors
	$(call td_on,--draw 3 --passes 3 --steps 40000000 --seed 1,learning_rate=0.006 td_lambda=0.8)

value-draw3-passes3.safetensors: first-value-draw3-passes3.safetensors
	$(call td_on,--draw 3 --passes 3 --steps 30000000 --seed 2,\
		layers=8 learning_rate=0.004 td_lambda=0.8)

opinion-draw3-passes3.safetensors:
	$(call td,--draw 3 --passes 3 --steps 38000000,layers=4 learning_rate=0.008 td_lambda=0.8)

first-value-draw3-limited.safetensors: value-draw3-passes3.safetensors
	$(call td_on,$(FIRST_VALUE_MIX_3) --steps 46000000 --seed 3,learning_rate=0.004 td_lambda=0.8)

value-draw3-limited.safetensors: first-value-draw3-limited.safetensors
	$(call td_on,$(VALUE_MIX_3) --steps 60000000 --seed 4,learning_rate=0.003 td_lambda=0.8)

first-opinion-draw3-limited.safetensors: opinion-draw3-passes3.safetensors
	$(call td_on,$(FIRST_VALUE_MIX_3) --steps 20000000 --seed 1,learning_rate=0.005 td_lambda=0.8)

opinion-draw3-limited.safetensors: first-opinion-draw3-limited.safetensors
	$(call td_on,$(VALUE_MIX_3) --steps 76000000 --seed 2,\
		layers=6 learning_rate=0.005 td_lambda=0.8)

first-ppo-draw3-limited.safetensors: first-value-draw3-limited.safetensors
	$(call clone,$(POLICY_MIX_3) --steps 5000000)

ppo-draw3-limited.safetensors: first-ppo-draw3-limited.safetensors \
		first-value-draw3-limited.safetensors
	$(call guide,$(POLICY_MIX_3) --steps 24000000,learning_rate=0.004)

# Draw-1 with limited passes. One pass has a value network of its own, but no policy.

VALUE_MIX_1 = --draw 1 --pass-mix 1,2,2,3,3,4,5,6,9
POLICY_MIX_1 = --draw 1 --pass-mix 1,1,2,3,3,4,5,6 --reward vegas

value-draw1-passes1.safetensors: base-draw3.safetensors
	$(call td_on,--draw 1 --passes 1 --steps 45000000 --seed 1,\
		learning_rate=0.006 td_lambda=0.8 temperature=0.03)

value-draw1-limited.safetensors: value-draw1-passes1.safetensors
	$(call td_on,$(VALUE_MIX_1) --steps 24000000 --seed 2,learning_rate=0.005 td_lambda=0.8)

first-ppo-draw1-limited.safetensors: value-draw1-limited.safetensors
	$(call clone,$(POLICY_MIX_1) --steps 3000000)

ppo-draw1-limited.safetensors: first-ppo-draw1-limited.safetensors value-draw1-limited.safetensors
	$(call guide,$(POLICY_MIX_1) --steps 5000000,learning_rate=0.003)
