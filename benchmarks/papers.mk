# The papers' main comparisons, scaled to a CPU. `make papers DATA=directory` runs them, and resumes after a stop.
# STEPS is equal within each comparison. FLAGS go to every run, such as FLAGS=--bf16.
STEPS ?= 200
SHORT_STEPS ?= 100
LAUNCH ?= --cpu
OUT = runs/papers
# A target cannot override STEPS itself once the command line has set it.
RUN_STEPS = $(STEPS)
# glibc then keeps large blocks between steps, which saves a third of the time.
KEEP_MEMORY = MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=17000000000
TRAIN = $(KEEP_MEMORY) $(BIN)/accelerate launch $(LAUNCH) -m modeling_craspell.training $(1) --data_dir $(DATA) \
	--output_dir $(@D) --max_steps $(RUN_STEPS) --resume_from_checkpoint last $(FLAGS)
SCORE = $(BIN)/craspell evaluate --model $(<D) --format json $(1) > $@.part && mv $@.part $@
SIGHAN = $(foreach name,15 14 15_multi 14_multi,$(DATA)/test/sighan$(name).tsv.xz)
LAW = $(DATA)/test/ecspell_law.tsv.xz
LAW_RECIPES = relm/$(1).yaml $(if $(filter relm aligned,$(1)),laptop.yaml,laptop_tagger.yaml)

.PHONY: papers
.SECONDARY:

papers: $(foreach name,tagger copy noise craspell,$(OUT)/sighan/$(name)/scores.json) $(OUT)/distance.png \
	$(foreach split,official disjoint,$(foreach name,tagger masked_fine_tuning relm,$(OUT)/$(split)/$(name)/scores.json)) \
	$(OUT)/official/aligned/scores.json $(OUT)/multi_task/scores.json $(OUT)/probe/README.md

# The disjoint split has under half of the pairs, so this gives it about as many passes.
$(OUT)/disjoint/%/README.md: RUN_STEPS = $(SHORT_STEPS)
$(OUT)/multi_task/README.md $(OUT)/probe/README.md: private RUN_STEPS = $(SHORT_STEPS)

# A run writes its model card last.
$(OUT)/sighan/%/README.md: | .venv/has-test
	$(call TRAIN,craspell/$*.yaml laptop_tagger.yaml)

$(OUT)/official/%/README.md: | .venv/has-test
	$(call TRAIN,$(call LAW_RECIPES,$*))

$(OUT)/disjoint/%/README.md: | .venv/has-test
	$(call TRAIN,$(call LAW_RECIPES,$*)) --disjoint_from test/ecspell_law.tsv.xz

$(OUT)/multi_task/README.md: | .venv/has-test
	$(call TRAIN,relm/multi_task.yaml laptop.yaml)

$(OUT)/probe/README.md: $(OUT)/official/relm/README.md
	$(call TRAIN,relm/probe.yaml laptop.yaml) --lora_rank 0 --model_name_or_path $(<D)

$(OUT)/sighan/%/scores.json: $(OUT)/sighan/%/README.md
	$(call SCORE,$(SIGHAN))

$(OUT)/%/scores.json: $(OUT)/%/README.md
	$(call SCORE,$(LAW))

$(OUT)/distance.png: $(OUT)/sighan/tagger/README.md
	$(BIN)/craspell evaluate --model $(<D) $(DATA)/test/sighan15.tsv.xz --plot-distance $@
