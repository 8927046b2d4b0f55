PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint scores benchmark interface-benchmark file-benchmark training-benchmark default-model

demo: .venv/has-base
	$(BIN)/craspell correct --text "今天天汽很好，医生建意我出去散步。"

test: lint
	$(BIN)/pytest

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The targets below read a data directory, laid out as in docs/data.md.
DATA ?= $(error Name the data directory: make $@ DATA=directory)
FONT ?= /usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc

scores: .venv/has-base
	$(BIN)/craspell evaluate $(DATA)/test/lemon_*.tsv.xz
	$(BIN)/craspell evaluate $(foreach name,cscd_test sighan15_revised clean_news,$(DATA)/test/$(name).tsv.xz)
	$(BIN)/craspell evaluate $(DATA)/test/ecspell_*.tsv.xz
	$(BIN)/craspell evaluate --all-pairs $(DATA)/test/midu2022_val.tsv.xz
	for source in typing ocr; do \
		$(BIN)/craspell evaluate --source $$source $(DATA)/test/faspell_ocr_test.tsv.xz || exit; done

benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks.throughput --data_dir $(DATA)

interface-benchmark: .venv/has-test
	for part in check corpus adapt word-lists; do $(BIN)/python -m benchmarks.scaling $$part --data_dir $(DATA) || exit; done

file-benchmark: .venv/has-test
	$(BIN)/python -m benchmarks.readers
	$(BIN)/python -m benchmarks.input_files
	$(BIN)/python -m benchmarks.check_cache
	$(BIN)/python -m benchmarks.office --data_dir $(DATA)

training-benchmark: .venv/has-test
	$(BIN)/python -m benchmarks.training --data_dir $(DATA)

default-model: .venv/has-test
	$(BIN)/accelerate launch --cpu -m modeling_craspell.training default.yaml --data_dir $(DATA)
	$(BIN)/python -m modeling_craspell.training.tables.ocr_table --data_dir $(DATA) --font_file $(FONT) --font_index 2 \
		--output runs/default/ocr_error_model.safetensors
	$(BIN)/python -m modeling_craspell.training.tables.text_fitting --data_dir $(DATA) --model runs/default
	cd runs/default && cp config.json *.safetensors tokenizer.json tokenizer_config.json ../../modeling_craspell/default

.venv/has-base: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/has-test: .venv/has-base
	$(INSTALL) ".[train,serve,office,corpus,onnx,test]"
	touch $@

.venv/has-benchmark: .venv/has-test
	$(INSTALL) ".[benchmark]"
	touch $@

include benchmarks/papers.mk
