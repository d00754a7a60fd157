STOKER := bin/stoker

.PHONY: run test build tools browser generate screenshots

run: build ## Serve a sandbox. It installs the toolchain on its first start.
	$(STOKER) serve --sandbox

test: tools browser ## Run every test.
	go test -race -timeout 30m ./...

build:
	go build -o $(STOKER) ./cmd/stoker

tools: build
	$(STOKER) tools install

browser:
	.ci/install chromium

generate: ## Format the pages' templates, and write their Go code and the spec's reference.
	go tool templ fmt web
	go generate ./...

screenshots: tools browser ## Take a picture of each page into bin/screenshots, and renew the README's.
	mkdir -p bin/screenshots
	go test -count=1 ./web -screenshots "$(CURDIR)/bin/screenshots"
	cp bin/screenshots/preview.png docs/preview.png
