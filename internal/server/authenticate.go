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

// authenticated gives a request its actor, who is nobody unless it has a token or a session.
func (s *Server) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, isToken := bearerToken(r)
		if cookie, err := r.Cookie(api.SessionCookie); err == nil && !isToken {
			text = cookie.Value
		}
		// A browser sends its cookies along with another site's requests, but never a token.
		if !isToken && s.origins.Check(r) != nil {
			api.NewProblem(http.StatusForbidden, "the request comes from another site: if it is from this one, check --base-url").Write(w)
			return
		}
		ctx, err := s.Ops.Sessions.Authenticate(r.Context(), models.Token(text), s.clientAddress(r))
		// A session that has ended leaves its browser free to sign in again.
		if err != nil && (isToken || ops.RefusalOf(err) == 0) {
			s.api.Problem(ctx, err).Write(w)
			return
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// bearerToken passes over other schemes, which may be for a proxy.
func bearerToken(r *http.Request) (token string, found bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return "", false
	}
	return token, true
}

// clientAddress returns the nearest sender of a request that is not a trusted proxy.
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
