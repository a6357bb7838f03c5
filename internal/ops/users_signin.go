package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// SignInPath is the path of a sign-in link below the server's base URL. The link's token is appended to it.
const SignInPath = "/sign-in/link/"

const firstAdmin models.UserName = "admin"

// OfLink returns the user whom a link would sign in, without using the link up.
func (o Users) OfLink(ctx context.Context, link models.Token) (models.UserName, error) {
	user, _, err := o.auth.LinkUser(ctx, link)
	return user.Name, asRefusal(err)
}

// Link is a single-use URL that signs a user in.
type Link struct {
	User      models.UserName `json:"user"`
	URL       string          `json:"url" doc:"Only a path while no server has started"`
	ExpiresAt time.Time       `json:"expires_at"`
}

// CreateLink returns a link by which a local user signs in and may choose a password.
func (o Users) CreateLink(ctx context.Context, name models.UserName) (Link, error) {
	if err := needAdmin(ctx); err != nil {
		return Link{}, err
	}
	user, err := o.findLocalUser(ctx, name)
	if err != nil {
		return Link{}, err
	}
	if user.Disabled {
		return Link{}, refuse(Conflict, "user %s is disabled: enable them first", name)
	}
	base, err := o.cluster.BaseURL(ctx)
	if err != nil {
		return Link{}, err
	}
	credential, text := o.auth.NewCredential(models.LinkCredential, name, auth.LinkLife)
	credential.MadeWith = ActorOf(ctx).Token()
	err = o.auth.Credentials.Create(audited(ctx, auditEvent{action: "user.link", target: string(name)}), credential)
	return Link{User: name, URL: base + SignInPath + string(text), ExpiresAt: *credential.ExpiresAt}, refuseIfNoUser(err, name)
}

// Welcome creates the user "admin" if there is no admin. It returns a sign-in link as long as that user is the only
// admin and has no password, token or earlier sign-in. Otherwise it returns nil.
func (o Users) Welcome(ctx context.Context) (*Link, error) {
	if err := needAdmin(ctx); err != nil {
		return nil, err
	}
	grants, err := o.grants.List(ctx)
	if err != nil {
		return nil, err
	}
	admins := slices.DeleteFunc(grants, func(g models.Grant) bool { return g.Role != models.RoleAdmin || g.Project != models.AllProjects })
	own := models.Grant{UserName: firstAdmin, Role: models.RoleAdmin}
	if len(admins) == 0 {
		user := models.User{Name: firstAdmin, Provider: models.LocalProvider, CreatedAt: o.store.Now()}
		err = o.store.Create(audited(ctx, auditEvent{action: "user.create", target: string(firstAdmin), detail: "as the first admin"}), user, nil, []models.Grant{own})
		// ErrExists usually means that another server has just created the admin, and will print the link.
		if errors.Is(err, store.ErrExists) {
			return nil, nil
		}
	} else if !slices.Equal(admins, []models.Grant{own}) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	user, err := o.store.Get(ctx, firstAdmin)
	if err != nil || user.PasswordHash != "" || user.SignedInAt != nil || user.Disabled || user.Provider != models.LocalProvider {
		return nil, err
	}
	if tokens, err := o.auth.Credentials.Tokens(ctx, models.Credential{UserName: firstAdmin}); err != nil || len(tokens) > 0 {
		return nil, err
	}
	link, err := o.CreateLink(ctx, firstAdmin)
	return &link, err
}

func hashPassword(password string) (string, error) {
	if err := auth.CheckPassword(password); err != nil {
		return "", invalid("password", err)
	}
	return auth.HashPassword(password)
}

type NewPassword struct {
	Password string `json:"password"`
	Current  string `json:"current_password,omitempty" doc:"Needed to change your own"`
}

// SetPassword replaces a user's password, and ends their other sessions.
func (o Users) SetPassword(ctx context.Context, name models.UserName, request NewPassword) (User, error) {
	if err := needSelfOrAdmin(ctx, name); err != nil {
		return User{}, err
	}
	user, err := o.findLocalUser(ctx, name)
	if err != nil {
		return User{}, err
	}
	hash, err := hashPassword(request.Password)
	if err != nil {
		return User{}, err
	}
	var keep models.CredentialID
	if actor := ActorOf(ctx); actor.Is(name) {
		if keep, err = actor.Credential.ID, o.checkCurrentPassword(ctx, &user, request.Current); err != nil {
			return User{}, err
		}
	}
	if err := o.store.SetPassword(audited(ctx, auditEvent{action: "user.password", target: string(name)}), name, hash, keep); err != nil {
		return User{}, refuseIfNoUser(err, name)
	}
	user.PasswordHash = hash
	return readBack(userView(&user, nil, nil), func() (User, error) { return o.Get(ctx, name) }), nil
}

// checkCurrentPassword keeps someone who has stolen a session or a token from setting the user's password.
func (o Users) checkCurrentPassword(ctx context.Context, user *models.User, password string) error {
	actor := ActorOf(ctx)
	if user.PasswordHash == "" && actor.Credential.Kind == models.SessionCredential {
		return nil
	}
	if user.PasswordHash == "" {
		return refuse(Forbidden, "a token cannot give its own user a first password: use a link from `tideway users link`")
	}
	_, err := o.auth.Identify(ctx, auth.Passwords{Users: o.auth.Users}, auth.Proof{User: user.Name, Password: password}, actor.Address)
	if _, wrong := errors.AsType[auth.DeniedError](err); wrong {
		return invalidf("current_password", "the current password is wrong")
	}
	return asRefusal(err)
}
