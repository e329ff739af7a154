# Five experiments, each leaving results/NAME.csv and results/NAME.png. See docs/guides/simulations.md.
DENSIFY ?= densify
PYTHON ?= python3
D := $(DENSIFY)
STACK = awk 'NR == 1 || FNR > 1' $^ > $@

all: $(foreach name,convergence width curse boundaries classifiers,results/$(name).png)

.DELETE_ON_ERROR:
.SECONDARY:
$(shell mkdir -p results/parts)

results/%.png: results/%.csv draw.py
	$(PYTHON) draw.py $< $@

# 1. Convergence: the error against the true normal density, as n grows.
SIZES := 100 1000 10000 100000
MODELS_1 := -m parzen:kernel=hypercube,gaussian:alpha=1,4,16 -m knn-density:alpha=0.5,1,4
MODELS_2 := -m parzen:schedule=edge,volume:alpha=2

results/parts/test-%.csv:
	$(D) simulate normal --dim $* -n 2000 --truth --seed 1 -o $@

# A part's name is DIMENSION-SIZE.
results/parts/convergence-%.csv: results/parts/test-1.csv results/parts/test-2.csv
	set -- $(subst -, ,$*); $(D) simulate normal --dim $$1 -n $$2 | $(D) compare -q --density \
	  --query results/parts/test-$$1.csv --truth true_density --tag dim=$$1 --tag size=$$2 \
	  $(MODELS_$(firstword $(subst -, ,$*))) -o $@

results/convergence.csv: $(foreach d,1 2,$(SIZES:%=results/parts/convergence-$d-%.csv))
	$(STACK)

# 2. The bandwidth: eight rows, from spikes to a flat estimate.
results/parts/eight.csv:
	$(D) simulate bimodal -n 8 -o $@

results/parts/width-%.csv: results/parts/eight.csv
	$(D) parzen $< -q -b $* --grid -4:4:1601 --tag bandwidth=$* -o $@

results/width.csv: $(patsubst %,results/parts/width-%.csv,0.01 0.1 0.5 10)
	$(STACK)

# 3. The curse of dimensionality.
results/curse.csv:
	$(D) curse -n 2000 --dims 1,2,5,10,20,50,100,200,500 -o $@

# 4. Boundaries: each model's prediction on a grid over the same two rings.
SPEC_logistic-squares := logistic:degree=2
BOUNDED := logistic logistic-squares lda qda naive-bayes knn parzen kernel-machine

results/parts/rings.csv:
	$(D) simulate circles -n 300 -o $@

results/parts/plane.csv: results/parts/rings.csv
	$(D) parzen $< -q -b 1 --grid -3:3:121 | cut -d, -f1,2 > $@

results/parts/boundary-%.csv: results/parts/rings.csv results/parts/plane.csv
	$(D) classify $< -q -m $(or $(SPEC_$*),$*) --query results/parts/plane.csv \
	  --tag model=$(or $(SPEC_$*),$*) -o $@

results/boundaries.csv: $(BOUNDED:%=results/parts/boundary-%.csv)
	$(STACK)

# 5. All the classifiers on all the sample data.
results/parts/compare-%.csv: ../sample_data/%.csv
	$(D) compare $< -q --repeats 3 --tag data=$* -o $@

results/classifiers.csv: $(patsubst %,results/parts/compare-%.csv,iris penguins wine)
	$(STACK)
