package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// authenticated puts the request's actor into its context. Without a token or a session, the actor is anonymous.
func (s *Server) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, isToken := bearerToken(r)
		if cookie, err := r.Cookie(api.SessionCookie); err == nil && !isToken {
			text = cookie.Value
		}
		// Guard against cross-site request forgery. Tokens are exempt, since browsers never send them on their own.
		if !isToken && s.origins.Check(r) != nil {
			api.NewProblem(http.StatusForbidden, "the request comes from another site: if it is from this one, check --base-url").Write(w)
			return
		}
		ctx, err := s.Ops.Sessions.Authenticate(r.Context(), models.Token(text), s.clientAddress(r))
		// An expired session counts as anonymous and is no error, so that the browser can reach the sign-in page.
		if err != nil && (isToken || ops.RefusalOf(err) == 0) {
			s.api.Problem(ctx, err).Write(w)
			return
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// bearerToken returns the request's bearer token. It ignores other authorization schemes, which a proxy may use.
func bearerToken(r *http.Request) (token string, found bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return "", false
	}
	return token, true
}

// clientAddress walks X-Forwarded-For back from the peer, and returns the first address that is not a trusted proxy.
func (s *Server) clientAddress(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	address := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		before, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(s.TrustedProxies, func(proxies netip.Prefix) bool { return proxies.Contains(address) }) {
			break
		}
		address = before.Unmap()
	}
	return address.WithZone("").String()
}
