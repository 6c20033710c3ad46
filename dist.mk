# make dist writes an archive for each platform, and their checksums. It needs Go, git, and sha256sum or shasum.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

.PHONY: dist
dist:
	rm -rf dist
	$(MAKE) $(addprefix dist/,$(PLATFORMS))
	cd dist && rm -r $(sort $(dir $(PLATFORMS))) && $$(command -v sha256sum || echo shasum -a 256) hjlearn-* >SHA256SUMS

dist/%: target = CGO_ENABLED=0 GOOS=$(*D) GOARCH=$(*F)
dist/%: name = hjlearn-$(*D)-$(*F)
dist/%: windows = $(filter windows,$(*D))
dist/%: binary = $@/hjlearn$(if $(windows),.exe)
dist/%:
	$(target) go build -trimpath -ldflags '-s -w' -o $(binary) ./cmd/hjlearn
	{ echo "$$(go env GOROOT) Go"; $(target) go list -deps -f '{{with .Module}}{{if not .Main}}{{.Dir}} {{.Path}}{{end}}{{end}}' ./cmd/hjlearn | sort -u; } | \
	  while read -r line; do \
	    [ -z "$$line" ] || { printf '\n==== %s\n\n' "$${line##* }"; \
	      find "$${line% *}/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +; }; \
	  done >$@/THIRD_PARTY_LICENSES
	git archive --prefix $(name)/ --add-file $(binary) --add-file $@/THIRD_PARTY_LICENSES -o dist/$(name).$(if $(windows),zip,tar.gz) \
	  HEAD LICENSE README.md CHANGELOG.md docs ':(glob)examples/**' ':(glob)proto/**/*.proto' ':(exclude)*.go'
