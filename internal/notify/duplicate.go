package notify

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/models"
)

// A failure spreads from a task to its run, and from a sub-DAG to its parent. Each of them may have a notification, but
// an address is told only once. Addresses may be templates, so the planner cannot compare them, and it is done here.

var errDuplicate = doneError{errors.New("not repeated: an earlier notification tells this address of the same failure")}

// findNotified fills d.notified. It returns errDuplicate if every address of this notification is among them.
func (d *delivery) findNotified(ctx context.Context) error {
	// A webhook that also gets successes is tracking the results of runs, so it needs every failure.
	if d.rule.Channel == models.WebhookChannel && d.rule.On(models.EventSuccess) {
		return nil
	}
	earlier, err := d.Store.Notifications.Earlier(ctx, d.row)
	if err != nil {
		return asOutage(err)
	}
	d.notified = map[string]bool{}
	for i := range earlier {
		other := &delivery{Config: d.Config, row: &earlier[i]}
		if other.load(ctx) != nil || other.rule.Channel != d.rule.Channel {
			continue
		}
		for _, address := range other.addresses() {
			d.notified[address] = true
		}
	}
	if len(d.notified) == 0 {
		return nil
	}
	if own := d.addresses(); len(own) > 0 && !slices.ContainsFunc(own, func(address string) bool { return !d.notified[address] }) {
		return errDuplicate
	}
	return nil
}

// addresses returns where a notification goes, in a form that can be compared. It returns none if the template fails,
// and leaves that error to the notification's own try.
func (d *delivery) addresses() (addresses []string) {
	if d.rule.Channel != models.EmailChannel {
		url, err := d.url()
		if err != nil {
			return nil
		}
		// Different requests to one URL do different things.
		request := dag.Notify{Request: d.rule.Request}
		return []string{url.String() + string(request.Encode())}
	}
	recipients, _ := d.recipients()
	for _, address := range mail.Addresses(recipients) {
		addresses = append(addresses, strings.ToLower(address))
	}
	return addresses
}

func (d *delivery) notYetNotified(recipients []string) []string {
	if len(d.notified) == 0 {
		return recipients
	}
	return slices.DeleteFunc(mail.Addresses(recipients), func(address string) bool { return d.notified[strings.ToLower(address)] })
}
