"""The prognosis study of Vassard-Yu et al.: an event's chance from a baseline gain."""
