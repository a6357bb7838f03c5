package api

// Route is one operation of the API. The server and the client are both made from it. In has fields that are
// tagged path or query, and may have a Body.
type Route[In, Out any] struct {
	ID, Method, Path, Summary string
}

// Stream is the Out of a route that does not answer with JSON.
type Stream struct{}

// Prefix begins the path of every route.
const Prefix = "/api/v1"

const openAPIPath = Prefix + "/openapi"

// publicRoutes holds the routes that need no sign-in.
var publicRoutes = []string{SignIn.ID, SignOut.ID, Callback.ID, CallbackByGet.ID}

// The inputs that several kinds of route have.
type (
	// None is the input of a route that has none.
	None struct{}
	// With is a request that has only a body.
	With[Body any] struct {
		Body Body
	}
	// Named names a pool, a variable, a worker or a user.
	Named struct {
		Name string `path:"name"`
	}
	// ForNamed is a request about one of those.
	ForNamed[Body any] struct {
		Name string `path:"name"`
		Body Body
	}
)
