package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/models"
)

type actorKey struct{}

// WithActor returns a context that carries actor, whose roles the operations of this package check.
func WithActor(ctx context.Context, actor auth.Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorOf returns the actor that WithActor put into ctx. If there is none, it returns an anonymous actor with no role.
func ActorOf(ctx context.Context) auth.Actor {
	actor, _ := ctx.Value(actorKey{}).(auth.Actor)
	return actor
}

// NeedSomeone refuses a request from someone who has not signed in.
func NeedSomeone(ctx context.Context) error {
	if ActorOf(ctx).Name == "" {
		return refuse(Unauthenticated, "sign in, or send a token as `Authorization: Bearer TOKEN`; `tideway tokens create` makes one")
	}
	return nil
}

func errLacksRole(ctx context.Context, role models.Role, where string) error {
	return cmp.Or(NeedSomeone(ctx), refuse(Forbidden, "%s lacks the role %s %s: ask an admin for it", ActorOf(ctx).Name, role, where))
}

// need refuses an actor who lacks a role on a project. With AllProjects, the role must be granted on all projects.
func need(ctx context.Context, role models.Role, project models.ProjectName) error {
	switch {
	case ActorOf(ctx).Can(role, project):
		return nil
	case project == models.AllProjects:
		return errLacksRole(ctx, role, "for all projects")
	default:
		return errLacksRole(ctx, role, fmt.Sprintf("on project %.250s", project))
	}
}

// needAdmin refuses everyone but the admins of all projects.
func needAdmin(ctx context.Context) error { return need(ctx, models.RoleAdmin, models.AllProjects) }

// needAnywhere refuses an actor who does not have the role on at least one project.
func needAnywhere(ctx context.Context, role models.Role) error {
	if projects := ActorOf(ctx).Projects(role); projects != nil && len(projects) == 0 {
		return errLacksRole(ctx, role, "on any project")
	}
	return nil
}

// hasAnyRole reports whether the actor has any role on a project. If not, callers must act as if the project and its
// DAGs did not exist.
func hasAnyRole(ctx context.Context, project models.ProjectName) bool {
	return inScope(ActorOf(ctx).Projects(models.Roles()...), project)
}

// needAny refuses an actor who has none of the roles on a project.
func needAny(ctx context.Context, project models.ProjectName, roles ...models.Role) error {
	if inScope(ActorOf(ctx).Projects(roles...), project) {
		return nil
	}
	return need(ctx, roles[0], project)
}

func mayRead(ctx context.Context, project models.ProjectName) bool {
	return ActorOf(ctx).Can(models.RoleRead, project)
}

// readable returns a function that reports whether the actor in ctx may read a project.
func readable(ctx context.Context) func(models.ProjectName) bool {
	actor := ActorOf(ctx)
	return func(project models.ProjectName) bool { return actor.Can(models.RoleRead, project) }
}

// scopeOf returns the projects that a list may show. That is the project asked for, or else all projects on which the
// actor has one of the roles. nil means every project.
func scopeOf(ctx context.Context, asked models.ProjectName, roles ...models.Role) ([]models.ProjectName, error) {
	if asked == models.AllProjects {
		return ActorOf(ctx).Projects(roles...), NeedSomeone(ctx)
	}
	return []models.ProjectName{asked}, needAny(ctx, asked, roles...)
}

func inScope(projects []models.ProjectName, project models.ProjectName) bool {
	return projects == nil || slices.Contains(projects, project)
}

func needSelfOrAdmin(ctx context.Context, name models.UserName) error {
	if ActorOf(ctx).Is(name) {
		return nil
	}
	return needAdmin(ctx)
}
