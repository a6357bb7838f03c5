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

type Groups struct {
	users  store.Users
	grants store.Grants
}

// Group is a set of users who share roles. It exists as long as it has a member or a role.
type Group struct {
	Name    models.GroupName  `json:"name"`
	Members []models.UserName `json:"members"`
	Grants  []Grant           `json:"grants"`
}

type Member struct {
	Group models.GroupName `path:"group" json:"group"`
	User  models.UserName  `path:"user" json:"user"`
}

func (o Groups) List(ctx context.Context, paging Paging) (page Page[Group], err error) {
	if err := needAdmin(ctx); err != nil {
		return page, err
	}
	memberships, membershipsErr := o.users.Memberships(ctx, "")
	grants, grantsErr := o.grants.List(ctx)
	members, granted := map[models.GroupName][]models.UserName{}, map[models.GroupName][]models.Grant{}
	for _, m := range memberships {
		members[m.GroupName] = append(members[m.GroupName], m.UserName)
	}
	for _, g := range grants {
		if g.GroupName != "" {
			granted[g.GroupName] = append(granted[g.GroupName], g)
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(members)), maps.Keys(granted))
	slices.Sort(names)
	groups := mapRows(slices.Compact(names), func(name *models.GroupName) Group {
		return Group{Name: *name, Members: append([]models.UserName{}, members[*name]...), Grants: mapRows(granted[*name], grantView)}
	})
	page, err = paginate(&paging, groups, func(g *Group) models.GroupName { return g.Name })
	return page, cmp.Or(membershipsErr, grantsErr, err)
}

func (o Groups) AddMember(ctx context.Context, m Member) (Member, error) {
	if err := cmp.Or(needAdmin(ctx), invalid("group", auth.CheckGroupName(m.Group))); err != nil {
		return m, err
	}
	if _, err := findUser(ctx, o.users, m.User); err != nil {
		return m, err
	}
	err := o.users.AddMember(audited(ctx, auditEvent{action: "group.add", target: string(m.Group), detail: string(m.User)}), m.Group, m.User)
	return m, refuseIfNoUser(err, m.User)
}

func (o Groups) RemoveMember(ctx context.Context, m Member) (Member, error) {
	if err := needAdmin(ctx); err != nil {
		return m, err
	}
	err := o.users.RemoveMember(audited(ctx, auditEvent{action: "group.remove", target: string(m.Group), detail: string(m.User)}), m.Group, m.User)
	return m, refuseIf(err, store.ErrNotFound, NotFound, "%.250q is not in group %.250q: see `tideway groups list`", m.User, m.Group)
}
