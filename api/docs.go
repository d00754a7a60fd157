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
<title>Stoker API</title>
<link rel="icon" href="/api/docs/favicon-32x32.png">
<link rel="stylesheet" href="/api/docs/swagger-ui.css">
<script defer src="/api/docs/swagger-ui-bundle.js"></script>
<script defer src="/api/docs/start.js"></script>
</head>
<body><div id="swagger-ui"></div></body>
</html>
`
	docsScript = `SwaggerUIBundle({ url: "/api/openapi.json", dom_id: "#swagger-ui", deepLinking: true, validatorUrl: null });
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
	router.Handle("/start.js", text("text/javascript", docsScript))
	router.Handle("/{file}", v5emb.New("", "/api/openapi.json", "/api/docs/"))
	return router
}
