package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Groups struct{ *core }

// Group is users who share roles. It exists while it has a member or a role.
type Group struct {
	Name    models.GroupName  `json:"name"`
	Members []models.UserName `json:"members"`
	Grants  []Grant           `json:"grants"`
}

// Member names a user in a group.
type Member struct {
	Group models.GroupName `path:"group" json:"group"`
	User  models.UserName  `path:"user" json:"user"`
}

// List lists the groups by name.
func (o Groups) List(ctx context.Context, paging Paging) (page Page[Group], err error) {
	if err := needAdmin(ctx); err != nil {
		return page, err
	}
	memberships, grants, err := o.membershipsAndGrants(ctx)
	if err != nil {
		return page, err
	}
	groups := map[models.GroupName]Group{}
	of := func(name models.GroupName) Group {
		if group, known := groups[name]; known {
			return group
		}
		return Group{Name: name, Members: []models.UserName{}, Grants: []Grant{}}
	}
	for _, m := range memberships {
		group := of(m.GroupName)
		group.Members = append(group.Members, m.UserName)
		groups[group.Name] = group
	}
	for i := range grants {
		if group := of(grants[i].GroupName); group.Name != "" {
			group.Grants = append(group.Grants, grantView(&grants[i]))
			groups[group.Name] = group
		}
	}
	return paginate(&paging, slices.Collect(maps.Values(groups)), func(g *Group) models.GroupName { return g.Name })
}

// AddMember puts a user in a group.
func (o Groups) AddMember(ctx context.Context, m Member) (Member, error) {
	if err := cmp.Or(needAdmin(ctx), invalid("group", auth.CheckGroupName(m.Group))); err != nil {
		return m, err
	}
	if _, err := o.findUser(ctx, m.User); err != nil {
		return m, err
	}
	err := o.store.Users.AddMember(audited(ctx, auditEvent{action: "group.add", target: string(m.Group), detail: string(m.User)}), m.Group, m.User)
	return m, refuseIfNoUser(err, m.User)
}

// RemoveMember takes a user out of a group.
func (o Groups) RemoveMember(ctx context.Context, m Member) (Member, error) {
	if err := needAdmin(ctx); err != nil {
		return m, err
	}
	err := o.store.Users.RemoveMember(audited(ctx, auditEvent{action: "group.remove", target: string(m.Group), detail: string(m.User)}), m.Group, m.User)
	return m, refuseIf(err, store.ErrNotFound, NotFound, "%.250q is not in group %.250q: see `tideway groups list`", m.User, m.Group)
}
