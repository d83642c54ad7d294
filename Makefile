# The front door; Meson does the building. CI passes MESON_FLAGS=-Dwerror=true.

MESON_FLAGS ?=
PREFIX ?= /usr/local
# For `make test-fresh`; by default debootstrap's own.
MIRROR ?=
# The system's own Python, which is the one that its pytest package is for.
PYTHON ?= /usr/bin/python3
ARCHS ?= x86-64 arm64 armhf
# More targets for `make test-all` to run beside the guests. Install their packages first, since two
# APTs cannot run at once.
MEANWHILE ?=
# `make fuzz` is short and seeded, unless it is given a time for all its targets to share.
FUZZ_SECONDS ?=
FUZZ_TARGETS ?=
# How many targets run at once; by default one on each core.
FUZZ_JOBS ?=
# A short run takes less time than optimising for it would.
FUZZ_BUILD = build-fuzz$(if $(FUZZ_SECONDS),-long)
FUZZ_FLAGS = -Doptimization=$(if $(FUZZ_SECONDS),1,0) -Ddebug=false -Db_lto=false -Db_lundef=false \
	-Db_sanitize=address,undefined \
	-Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only'
SANITIZED_FLAGS = -Doptimization=1 -Ddebug=false -Dc_args=-g1 -Db_lto=false \
	-Db_sanitize=address,undefined
# `make bench PARTS="timehist page"` runs only those.
PARTS ?=
BENCH_SCALE ?= 1
# `make gains GAINS_STEPS=ask` asks again about the recordings that it kept.
GAINS_STEPS ?= measure coz ask
GAINS_CASES ?=
GAINS_KEEP ?= build/gains
DEB_BUILD = build-deb
# Unpacked, because installing their packages would start their services.
PROMETHEUS = build-static/prometheus
NGINX = build-static/nginx
RUNTIMES = build-static/runtimes

# The analyzer's budget for a function. clang's own default, 225000, takes over twice as long.
TIDY_NODES ?= 75000
TIDY_FLAGS = $(patsubst %,--extra-arg=%,-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES))

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
# `sudo make install` builds as whoever has built so far, and so leaves no file of root's there.
OWNER = $(shell stat -L -c '--reuid=%u --regid=%g' $(firstword $(wildcard build) .))
AS_OWNER = $(if $(SUDO)$(filter --reuid=0,$(OWNER)),,setpriv $(OWNER) --clear-groups)

C_FILES = $(wildcard src/*/*.[ch] src/*/*/*.[ch] src/*/*/*/*.[ch] tools/*.[ch] bench/*.c tests/*.c tests/fuzz/*.[ch] \
	bench/gains/programs/*.[ch])
SCRIPTS = .ci/run dist/cpuwhy.bash $(wildcard tools/*.sh)

.PHONY: all demo install uninstall deb static guests sanitized fuzz lint format bench gains clean
.PHONY: test test-all test-live test-sanitized test-guests test-servers test-runtimes test-fresh
.NOTPARALLEL:

# $(call build,FOLDER,FLAGS)
define build
	@[ -f $1/build.ninja ] || meson setup $1 $2 $(MESON_FLAGS)
	@ninja -C $1
endef

# The tests that trace this machine.
LIVE_TESTS = $(filter-out tests/browser/%,$(wildcard tests/*/test_live_*.py)) \
	tests/report/test_timehist_perf.py
# Those of `make test`: the books, a run from start to end, and the check against perf.
FIRST_LIVE_TESTS = $(filter %_ledger.py %_session.py %_perf.py,$(LIVE_TESTS))
# Enough to take the sanitizers through every back end, and through the freeing of names.
SANITIZED_LIVE_TESTS = $(filter %_backends.py %_top.py %_watch.py,$(LIVE_TESTS))
PYTEST = $(PYTHON) -m pytest -q
# These mostly wait, so several share a core. Every other live test has the machine to itself.
IN_COMPANY = in_company and not alone

# $(call run-live-tests,FOLDER,TESTS)
define run-live-tests
	CPUWHY_BUILD=$1 $(PYTEST) -n 4 -m '$(IN_COMPANY)' $2
	CPUWHY_BUILD=$1 $(PYTEST) -m 'not ($(IN_COMPANY))' $2
endef

# $(call run-tests,FOLDER,LIVE TESTS)
define run-tests
	@[ -f $1/tests/unit ] || { meson setup --reconfigure $1 && ninja -C $1; } # cmocka came later
	$1/tests/unit
	$1/tests/unit_symbols
	CPUWHY_BUILD=$1 $(PYTEST) -n auto --maxprocesses 8 $(LIVE_TESTS:%=--ignore %)
	$(call run-live-tests,$1,$2)
endef

all:
	@tools/packages.sh check build
	$(call build,build)

demo:
	@tools/packages.sh install build
	$(call build,build)
	@tools/demo.sh build

install:
	@$(AS_OWNER) $(MAKE) --no-print-directory all
	@tools/install.sh install build '$(PREFIX)'

uninstall:
	@tools/install.sh uninstall build '$(PREFIX)'

# From a copy, because dpkg-buildpackage writes in the source and beside it.
deb:
	@tools/packages.sh install build deb
	rm -rf $(DEB_BUILD)/source $(DEB_BUILD)/cpuwhy[_-]* && mkdir -p $(DEB_BUILD)/source
	cp -R $(filter-out build build-%,$(wildcard *)) $(DEB_BUILD)/source
	cd $(DEB_BUILD)/source && dpkg-buildpackage --build=binary --no-sign
	@echo To install it: sudo apt-get install $$(realpath $(DEB_BUILD)/cpuwhy_*.deb)

static:
	@tools/packages.sh install build $(ARCHS:%=static-%)
	@for arch in $(ARCHS); do tools/static.sh $$arch $(MESON_FLAGS) || exit; done

test:
	@tools/packages.sh install build test
	$(call build,build)
	$(call run-tests,build,$(FIRST_LIVE_TESTS))

test-live:
	@tools/packages.sh install build test
	$(call build,build)
	$(call run-live-tests,build,$(filter-out $(FIRST_LIVE_TESTS),$(LIVE_TESTS)))

# Guests and downloads leave a core idle much of the time, and work without a time limit takes only
# that. `env` lets Ctrl-C reach it.
test-all: test-live test-servers test-runtimes fuzz
	@env --default-signal chrt --idle 0 $(MAKE) $(MEANWHILE) sanitized >build/meanwhile.log 2>&1 & \
		$(MAKE) test-guests; status=$$?; wait $$! || status=$$?; cat build/meanwhile.log; exit $$status
	@$(MAKE) test-sanitized

sanitized:
	@tools/packages.sh install build
	$(call build,build-sanitized,$(SANITIZED_FLAGS))

test-sanitized: sanitized
	@tools/packages.sh install test
	$(call run-tests,build-sanitized,$(SANITIZED_LIVE_TESTS))

# A guest for each core. The short tests come last, to use the core that is free first.
test-guests: guests
	@tools/packages.sh install build deb consumers browser
	$(call build,build)
	$(PYTEST) -n auto --maxprocesses 8 --dist loadgroup \
		tests/guest tests/package tests/browser tests/consumers

test-servers:
	@tools/packages.sh install build test servers
	$(call build,build)
	@[ -d $(PROMETHEUS) ] || tools/unpack.sh $$(dpkg --print-architecture) $(PROMETHEUS) \
		prometheus prometheus-node-exporter
	@[ -d $(NGINX) ] || tools/unpack.sh $$(dpkg --print-architecture) $(NGINX) nginx
	$(PYTEST) tests/servers

test-runtimes:
	@tools/packages.sh install build test runtimes
	$(call build,build)
	@tools/runtimes.sh $(CURDIR)/$(RUNTIMES)
	$(PYTEST) tests/runtimes

test-fresh:
	@tools/packages.sh install fresh
	$(SUDO) tools/fresh_root.sh $(MIRROR)

fuzz:
	@tools/packages.sh install build test fuzz runtimes
	@[ -f $(FUZZ_BUILD)/build.ninja ] || CC=clang meson setup $(FUZZ_BUILD) $(FUZZ_FLAGS) $(MESON_FLAGS)
	@ninja -C $(FUZZ_BUILD) tests/fuzz/fuzz
	PYTHONPATH=tests:tests/runtimes $(PYTHON) tests/fuzz/run.py $(FUZZ_BUILD) $(FUZZ_TARGETS) \
		$(FUZZ_SECONDS:%=--seconds %) $(FUZZ_JOBS:%=--jobs %)

# All that tests/guest needs. guest.py has the list of kernels.
guests: static
	@tools/packages.sh install test guest
	PYTHONPATH=tests $(PYTHON) tests/guest/guest.py

lint:
	@tools/packages.sh install build test lint
	$(call build,build)
	@echo clang-format and clang-tidy
	@clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter-out %.h %.bpf.c,$(C_FILES)) | \
		xargs -n 1 -P $$(nproc) clang-tidy --quiet -p build $(TIDY_FLAGS)
	clang-tidy --quiet --checks=-performance-no-int-to-ptr src/capture/bpf/sched.bpf.c -- \
		-target bpf -DHOST_$$(uname -m | tr a-z A-Z) -Isrc -idirafter /usr/include/$$(cc -print-multiarch)
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --strict bench tests/browser/chromium.py
	shellcheck $(SCRIPTS)
	@# A Node.js that is not Debian's does not look where Debian's eslint has its modules.
	NODE_PATH=/usr/share/nodejs eslint web
	tsc -p web

format:
	@clang-format -i $(C_FILES)

bench:
	@tools/packages.sh install build bench browser runtimes
	$(call build,build)
	@tools/runtimes.sh $(CURDIR)/$(RUNTIMES)
	$(SUDO) env BENCH_SCALE=$(BENCH_SCALE) $(PYTHON) bench/bench.py build $(PARTS)

gains:
	@tools/packages.sh install build gains
	$(call build,build)
	@for step in $(GAINS_STEPS); do \
		$(SUDO) env PYTHONPATH=bench $(PYTHON) -Bm gains $$step --keep $(GAINS_KEEP) $(GAINS_CASES) || exit; \
	done

clean:
	rm -rf build build-deb build-fuzz build-fuzz-long build-sanitized build-static
