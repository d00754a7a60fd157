package api

import (
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/swaggest/swgui/v5emb"
)

// The library's own page has an inline script, which the portal's origin must not allow.
const (
	docsHTML = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stoker API</title>
<link rel="icon" href="/api/docs/favicon-32x32.png">
<link rel="stylesheet" href="/api/docs/swagger-ui.css">
<link rel="stylesheet" href="/api/docs/look.css">
<script defer src="/api/docs/swagger-ui-bundle.js"></script>
<script defer src="/api/docs/start.js"></script>
</head>
<body><nav><a href="/">Back to Stoker</a></nav><main id="swagger-ui"></main></body>
</html>
`
	docsScript = `SwaggerUIBundle({ url: "/api/openapi.json", dom_id: "#swagger-ui", validatorUrl: null });
`
	// docsStyle darkens the library's colours that are too pale to read. It has no dark scheme of its own.
	docsStyle = `html { background: #fff; }
nav { max-width: 1420px; margin: 16px auto 0; padding: 0 20px; font: 14px sans-serif; }
.swagger-ui .info { margin: 24px 0; }
.swagger-ui .info :is(a, .link), nav a { color: #1a56c4; }
.swagger-ui .info .title small, .swagger-ui .info .title small.version-stamp { background: #575d66; }
.swagger-ui .btn.authorize { color: #17703a; border-color: #17703a; }
.swagger-ui .json-schema-2020-12-expand-deep-button { color: #575d66; }
.swagger-ui .opblock.opblock-get .opblock-summary-method { background: #1a56c4; }
.swagger-ui .opblock.opblock-post .opblock-summary-method { background: #17703a; }
.swagger-ui .opblock:is(.opblock-put, .opblock-patch) .opblock-summary-method { background: #875400; }
.swagger-ui .opblock.opblock-delete .opblock-summary-method { background: #b42318; }
@media (prefers-color-scheme: dark) { html { filter: invert(0.92) hue-rotate(180deg); } }
`
)

func docsPage() http.Handler {
	text := func(contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType+"; charset=utf-8")
			// Swagger UI's style sheet has its icons in itself.
			w.Header().Set("Content-Security-Policy", w.Header().Get("Content-Security-Policy")+"; img-src 'self' data:")
			_, _ = io.WriteString(w, body) // A reader that has gone needs no page.
		}
	}
	router := chi.NewRouter()
	router.Handle("/", text("text/html", docsHTML))
	router.Handle("/look.css", text("text/css", docsStyle))
	router.Handle("/start.js", text("text/javascript", docsScript))
	router.Handle("/{file}", v5emb.New("", "/api/openapi.json", "/api/docs/"))
	return router
}
